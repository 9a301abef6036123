"""The examples, shipped as the package `tabga_data`."""
