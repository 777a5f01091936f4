"""The held-out models. Whoever works on the analysis reads neither these nor their records."""
