"""From files, DataFrames and simulations to the arrays that the methods take."""
