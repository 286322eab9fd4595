coin precedes Open
CTL AG (Jammed -> EF Locked)
SAFE(Jammed)
Open leads to Locked
