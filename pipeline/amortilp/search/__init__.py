"""What only proposes. Nothing here counts until a function in `proofs` has checked it."""
