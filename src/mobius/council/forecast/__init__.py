"""HERMES on a series of the user's: anomalies, three scenarios, a back-test and a chart."""
