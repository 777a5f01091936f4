from utils.dynamo_probes.table import main

main()
