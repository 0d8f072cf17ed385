"""From a user's file to rows with roles."""
