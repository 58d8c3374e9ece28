package api

import (
	"maps"
	"slices"
)

func OperationsThatLimitsName() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(neverLimited)), maps.Keys(costlyReads))
}
