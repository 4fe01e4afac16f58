"""From files as people have them to a ``Dataset``. Each format loads its library on first use."""
