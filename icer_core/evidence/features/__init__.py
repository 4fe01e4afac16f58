"""What sets the clusters apart: markers, differential tables and signatures."""
