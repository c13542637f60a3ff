"""Reading the tables that users have into a matrix, with a column for each of their own."""
