"""The stages that rank genomes, share out the offspring, and choose parents."""
