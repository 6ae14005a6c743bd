"""How fair a classifier or a policy is, on these rows and on new people."""
