"""From trained variants to a ranking, a champion and test scores."""
