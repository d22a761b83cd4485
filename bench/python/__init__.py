"""The Python package beside the official one."""
