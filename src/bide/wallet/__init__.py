"""A presence's wallet: the policy that decides, the one path that pays, and the ledger that remembers."""
