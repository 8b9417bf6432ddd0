//go:build !linux

package main

import "log"

func stageGuests([]string) { log.Fatal("real nodes need Linux") }
