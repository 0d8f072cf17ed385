"""The charts, as inline SVG. A title states only what its chart shows."""
