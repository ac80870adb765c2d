# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# After a reboot, asks about the night. Then stops the service in each way there is.

eventually holds_rules
window=(--since "$(</root/since)" --until "$(</root/until)")
codetag why --outlier longest "${window[@]}" | tee /run/job/why
has '^Outlier .* db \(pid [0-9]+\) spent [0-9.]+s on /srv/table on disk vdb, waiting for backup' \
	cat /run/job/why
has 'jbd2/vdb-8 \(pid [0-9]+\): Committing the journal, on disk vdb, behind backup' cat /run/job/why
has '% .* backup \(pid [0-9]+\): Waiting for direct I/O, for /dev/vdb' cat /run/job/why
codetag why --since "$(</root/since)" | tee /run/job/morning
(($(wc -l </run/job/morning) < 24))
has '(^| )db\.scope lost [0-9.]+s\. .*journal commit' cat /run/job/morning
has '^/system.slice/db\.scope was held up' \
	bash -c "$(grep -m1 '^ *codetag why --cgroup db\.scope ' /run/job/morning)"
has ' backup ' codetag outliers "${window[@]}"
# An idle wait may be among the causes, which are indented.
codetag outliers --since "$(</root/since)" >/run/job/outliers
has '^[^ ]+ wait ' cat /run/job/outliers
not grep -E '^[^ ]+ i(sleep|wait) ' /run/job/outliers
test "$(stat -c %a /var/log/codetag)" = 700

# frame FUNCTION CALLEE: prints the frame of the sample server that makes that call.
frame() {
	echo "$1 server.c:$(sed -n "/ $1(.*)$/,/^}/{/$2/=}" /root/server/server.c),"
}
slowest=$(grep ' took ' /root/queries | sort -n -k3 | awk 'END { print $1 }')
codetag why --label "$slowest" -i /var/log/codetag | tee /run/job/query
grep -F "$(frame lookup pthread_mutex_lock)" /run/job/query
grep -F "$(frame rebuild_cache pthread_mutex_unlock)" /run/job/query

# One of these is also among the service's.
theirs=$'kind lock on\nkind timer on'
echo "$theirs" >/proc/latency/control
systemctl stop codetag
test "$(systemctl show -P Result codetag)" = success
test "$(rules)" = "$theirs"

for victim in 'codetag record' 'codetag hold'; do
	systemctl start codetag
	eventually holds_rules
	old=$(holder)
	eventually pgrep -P "$old" -f 'codetag record'
	if [[ $victim == *hold ]]; then kill -9 "$old"; else kill -9 "$(pgrep -P "$old")"; fi
	eventually not has "held_pid:$old " rules
	eventually holds_rules
	eventually is_recording "$(now)"
	systemctl stop codetag
	test "$(rules)" = "$theirs"
done

cp /etc/codetag/rules /root/rules
echo 'kind wait threshold 5' >>/etc/codetag/rules
not systemctl start codetag
eventually has "/etc/codetag/rules:$(wc -l </etc/codetag/rules): .*'5'" journalctl -b -u codetag
systemctl stop codetag
test "$(rules)" = "$theirs"
mv /root/rules /etc/codetag/rules

systemctl start codetag
eventually holds_rules
rmmod latency_stats
sleep 15
modprobe latency_stats
eventually holds_rules
eventually is_recording "$(now)"
