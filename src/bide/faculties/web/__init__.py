"""Searching the web and reading its pages. `faculty.Browser` says which addresses the model may fetch."""
