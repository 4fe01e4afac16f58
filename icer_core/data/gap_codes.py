"""The numbers that programs write for a missing value. The preparation weighs whether they are."""

GAP_CODES = (-99999.0, -9999.0, -999.0, -99.0, 999.0, 9999.0, 99999.0)
