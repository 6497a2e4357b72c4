"""The use cases, each written once. The command line, the pages, the REST API and the Python API all call these."""
