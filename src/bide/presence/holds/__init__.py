"""Whatever waits for the owner's yes: payments, permissions and forgetting."""
