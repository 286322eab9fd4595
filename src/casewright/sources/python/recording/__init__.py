"""What runs inside a measured program. It imports nothing but the standard library."""
