"""What only proposes. Nothing here is trusted."""
