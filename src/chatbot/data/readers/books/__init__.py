"""What each format of workbook holds beside its cells' values: formats, formulas, styles and hidden rows."""
