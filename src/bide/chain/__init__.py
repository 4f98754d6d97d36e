"""Reading Base, and wording the calls that a wallet signs. Nothing here holds a key.

Every module is cheap to import: web3.py and its companions load on first use.
"""
