"""What a fit and a job report, as plain dicts that pass through JSON unchanged.

``export.stored_findings`` brings the findings of earlier releases to these types.
"""
