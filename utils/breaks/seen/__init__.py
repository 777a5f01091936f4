"""The models that the analysis may be tuned on."""
