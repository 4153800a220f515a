"""The fault campaign: real Mobius processes under seeded faults, and a checker of what they leave behind."""
