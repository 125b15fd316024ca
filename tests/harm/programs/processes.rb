# Children by fork, system and a pipe, and a signal that is trapped.
puts "before"
Process.wait(fork { puts "child"; exit 3 })
p $?.exitstatus, system("echo shell; exit 1"), system("missing-program"), `echo quoted`
system({ "ONLY" => "this" }, "/usr/bin/env", unsetenv_others: true, out: :err)
p IO.popen("tr a-z A-Z", "r+") { |io| io.puts "piped"; io.close_write; io.read }
got = Queue.new
trap("USR1") { |number| got << number }
Process.kill("USR1", $$)
p got.pop
$stdout.flush
exec "echo", "replaced"
