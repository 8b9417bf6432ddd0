package journald

// The tests are external because they write journals with journaldtest, which imports this package.

const MaxValue = maxValue

var Cost = cost
