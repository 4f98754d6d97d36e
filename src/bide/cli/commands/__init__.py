"""A module for each command group."""
