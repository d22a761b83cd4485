#include "child.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include "terminal.hpp"

namespace mortar::cli {
namespace {

sigset_t signals_to_wait_for() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int each :
       {SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGCONT}) {
    sigaddset(&signals, each);
  }
  for (int each = SIGRTMIN; each <= SIGRTMAX; ++each) sigaddset(&signals, each);
  return signals;
}

/// The terminal sends these to every process of the job, so the child has its own.
bool is_from_terminal(const siginfo_t& signal) {
  const int number = signal.si_signo;
  return signal.si_code == SI_KERNEL &&
         (number == SIGINT || number == SIGQUIT || number == SIGWINCH);
}

[[noreturn]] void become(const std::vector<std::string>& command, int failure_pipe) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (const std::string& word : command) arguments.push_back(const_cast<char*>(word.c_str()));
  arguments.push_back(nullptr);
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // the one signal that cannot be passed on
  execvp(arguments[0], arguments.data());
  const int problem = errno;
  print_error("cannot run " + command[0] + ": " + std::strerror(problem));
  [[maybe_unused]] const ssize_t written = ::write(failure_pipe, "", 1);
  _exit(problem == ENOENT ? 127 : 126);  // as a shell would
}

}  // namespace

Child::Child(const std::vector<std::string>& command) {
  const sigset_t signals = signals_to_wait_for();
  sigset_t before;
  // Ignored, it would take the exit code with it.
  const auto on_child = std::signal(SIGCHLD, SIG_DFL);
  sigprocmask(SIG_BLOCK, &signals, &before);
  int failure[2];
  const pid_t child = pipe2(failure, O_CLOEXEC) == 0 ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    std::signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    become(command, failure[1]);
  }
  close(failure[1]);
  char failed = 0;
  started_ = read(failure[0], &failed, 1) == 0;
  close(failure[0]);
  // Whoever is at the other end of a pipe must notice when the child closes it.
  close(STDIN_FILENO);
  close(STDOUT_FILENO);
  std::signal(SIGPIPE, SIG_IGN);

  while (true) {
    siginfo_t signal{};
    if (sigwaitinfo(&signals, &signal) < 0) continue;
    if (signal.si_signo != SIGCHLD && !is_from_terminal(signal)) kill(child, signal.si_signo);
    // As a container's first process, this one inherits orphans too.
    for (pid_t ended = 0; (ended = waitpid(-1, &status_, WNOHANG)) > 0;) {
      if (ended == child) return;
    }
  }
}

int Child::end_alike() const {
  if (WIFEXITED(status_)) return WEXITSTATUS(status_);
  const int number = WTERMSIG(status_);
  const rlimit no_core_dump{};
  setrlimit(RLIMIT_CORE, &no_core_dump);
  std::signal(number, SIG_DFL);
  sigset_t signal;
  sigemptyset(&signal);
  sigaddset(&signal, number);
  sigprocmask(SIG_UNBLOCK, &signal, nullptr);
  std::raise(number);
  return 128 + number;  // a container's first process outlives its own signals
}

}  // namespace mortar::cli
