"""A fast multipole method for any basis, in up to three dimensions."""
