"""The web app and the REST API. Like the CLI, they parse, call and show."""
