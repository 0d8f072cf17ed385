"""One module, with a template of the same name, for each section of the report."""
