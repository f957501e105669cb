"""Results as people get them: tables, files, figures, the report and the web page."""
