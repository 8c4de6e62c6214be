package melspec

// NewOn is New on the given kernels.
var NewOn = newProcessor
