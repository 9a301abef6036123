"""The SQL that tabga runs, shipped as the package `tabga_sql`."""
