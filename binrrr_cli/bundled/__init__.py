"""Data that ships in the wheel.

`paper-tables.csv` holds the means and standard deviations, in percent, of Tables 2 to 5 of
T. T. Mai (2023), "A reduced-rank approach to predicting multiple binary responses through machine
learning", doi:10.1007/s11222-023-10314-3. One value, printed as "451", is read as 4.51.
"""
