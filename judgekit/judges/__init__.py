"""Who answers: a file per provider, behind `base.Judge`."""
