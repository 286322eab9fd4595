var credit : 0..2 = 0
var visitors : 0..3 = 0
queue Counter 1
