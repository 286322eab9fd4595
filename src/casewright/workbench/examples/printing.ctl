var scanner : bool = false
var printer : bool = false

# With a property here, Check proves or refutes it, in place of looking for deadlocks.
# never Copy = Printing and Calibrate = Printing
