#!/usr/bin/env bats
# On a busy machine, a command that calls fsync mostly waits for a CPU after each wake-up.
load ../common
load ../why

@test "fsync is found" {
	need_bpf
	need_disk
	retry finds disk 'fsync < save_index' 'wall - cpu - runqueue' fsync 60 index
}
