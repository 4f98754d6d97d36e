"""Reading Base, and wording the calls that a wallet signs. Nothing here holds a key.

Every module is cheap to import: the Ethereum libraries load on first use.
"""
