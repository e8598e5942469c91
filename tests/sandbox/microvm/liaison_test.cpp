// Both ends of the wire, on this machine and without QEMU.
#include "sandbox/microvm/host/liaison.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <csignal>
#include <thread>

#include <gmock/gmock.h>

#include "sandbox/microvm/guest/agent.h"
#include "sandbox/microvm/wire/loopback.h"
#include "sandbox/os/descriptor_limit.h"
#include "sandbox/os/io.h"
#include "sandbox/os/thread.h"
#include "sandbox/stage/service.h"
#include "sandbox/unconfined/unconfined.h"

namespace postern::sandbox::microvm {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::chrono::seconds patience{120};

[[gnu::constructor(101)]] void dispatch_stage(int argc, char** argv) { become_unconfined_stage_if_asked(argc, argv); }

std::pair<Fd, Fd> socket_pair() {
  std::array<int, 2> ends{};
  checked(::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair");
  return {Fd(ends[0]), Fd(ends[1])};
}

std::pair<Fd, Fd> pipe_pair() {
  std::array<int, 2> ends{};
  checked(::pipe2(ends.data(), O_CLOEXEC), "pipe");
  return {Fd(ends[0]), Fd(ends[1])};
}

Fd nothing() { return Fd(::open("/dev/null", O_RDWR | O_CLOEXEC)); }

// Without a mark, it reads to the end.
std::string read_until(const Fd& file, std::string_view mark = {}) {
  std::string text;
  std::array<char, 65536> buffer{};
  while ((mark.empty() || text.find(mark) == std::string::npos) && becomes_readable(file.get(), patience)) {
    const ssize_t size = ::read(file.get(), buffer.data(), buffer.size());
    if (size <= 0) break;
    text.append(buffer.data(), size);
  }
  return text;
}

class Host final : public Liaison {
 public:
  Host(Fd wire, const Fd& gate)
      : Liaison(std::move(wire),
                {[](int family) { return Fd(::socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0)); }, port_of(gate)}) {
    begin({.user = ::geteuid()});
  }

  Listeners await_ready() override {
    if (!becomes_ready(patience)) throw std::runtime_error("not ready");
    return {.remote_execs = execs()};
  }

 private:
  std::runtime_error lost(const std::optional<std::string>& breach) override {
    return std::runtime_error(breach.value_or("gone"));
  }
};

class Wire : public testing::Test {
 protected:
  ExecCall next_call() { return execs->next(never.get()).value(); }

  Fd gate = listen_on_loopback(0);
  Fd never{::eventfd(0, EFD_CLOEXEC)};
  std::pair<Fd, Fd> ends = socket_pair();
  std::unique_ptr<Host> host = std::make_unique<Host>(std::move(ends.first), gate);
  std::shared_ptr<ExecSource> execs;
};

// The guest's own agent, with a stage that has no wall.
class RealAgent : public Wire {
 protected:
  void SetUp() override {
    agent_ = start_without_signals([this] {
      Link link(std::move(ends.second));
      const uid_t user = await_setup(link).user;
      serve_gate(link, stage_->confinement(), user, [](const timespec& /*time*/) {});
    });
    execs = host->await_ready().remote_execs;
  }

  void TearDown() override {
    execs.reset();
    host.reset();
    agent_.join();
  }

  Fd start(const std::string& script, Streams streams) {
    Fd master =
        host->start({.words = {"/bin/sh", "-c", script}, .environment = {"PATH=/nowhere:/bin"}, .directory = "/"},
                    std::move(streams));
    execs->proceed(next_call());
    return master;
  }

 private:
  policy::Places places_;
  policy::Loaded loaded_;
  std::unique_ptr<Backend> stage_ = make_unconfined({places_, loaded_});
  std::thread agent_;
};

TEST_F(RealAgent, CarriesEveryByteOfManyWindowsBothWays) {
  std::string bytes(8 * stream_window + 1, '\0');
  for (std::size_t at = 0; at < bytes.size(); ++at) bytes[at] = static_cast<char>(at % 257);
  auto [output, sink] = pipe_pair();
  start("exec /bin/cat", {.files = {memory_file(bytes), std::move(sink), nothing()}});
  execs->proceed(next_call());
  EXPECT_TRUE(read_until(output) == bytes);
  EXPECT_EQ(host->next_event().status(), 0);
}

TEST_F(RealAgent, KeepsTheOrderOfOutputAndErrorsThatShareAFileAndDeliversThemBeforeTheEnd) {
  const Fd file = memory_file();
  start("echo 1; echo 2 >&2; echo 3 >/dev/stdout; exit 7",
        {.files = {nothing(), duplicate(file.get()), duplicate(file.get())}});
  EXPECT_EQ(host->next_event().status(), 7);
  EXPECT_EQ(content_of(file), "1\n2\n3\n");
}

TEST_F(RealAgent, OutputThatNobodyReadsHoldsUpNoSignal) {
  auto [output, sink] = pipe_pair();
  start("exec /bin/cat /dev/zero", {.files = {nothing(), std::move(sink), nothing()}});
  execs->proceed(next_call());
  ASSERT_TRUE(becomes_readable(output.get(), patience));
  host->signal(SIGTERM);
  EXPECT_EQ(host->next_event().status(), 128 + SIGTERM);
}

TEST_F(RealAgent, AReaderThatLeavesBreaksThePipe) {
  auto [output, sink] = pipe_pair();
  start("while :; do echo more; done", {.files = {nothing(), std::move(sink), nothing()}});
  read_until(output, "more");
  output = {};
  EXPECT_EQ(host->next_event().status(), 128 + SIGPIPE);
}

TEST_F(RealAgent, AsksOnceForAProgramOnPathAndPassesTheRefusalOn) {
  const Fd errors = memory_file();
  start("cd /tmp; exec /usr/bin/env true 'a b'", {.files = {nothing(), nothing(), duplicate(errors.get())}});
  execs->proceed(next_call());
  const ExecCall call = next_call();
  const ExecAttempt attempt = execs->inspect(call);
  EXPECT_THAT(attempt.arguments, ElementsAre("true", "a b"));
  EXPECT_EQ(attempt.name, "/bin/true");
  EXPECT_EQ(attempt.directory, "/tmp");
  EXPECT_TRUE(execs->tell(call, "because\n"));
  execs->fail(call, EACCES);
  EXPECT_EQ(host->next_event().status(), 126);
  EXPECT_THAT(content_of(errors), testing::StartsWith("because\n"));
}

TEST_F(RealAgent, AQuestionIsWithdrawnWhenItsCallerIsKilled) {
  start("exec /bin/true", {.files = {nothing(), nothing(), nothing()}});
  const ExecCall call = next_call();
  EXPECT_TRUE(execs->is_waiting(call));
  host->signal(SIGKILL);
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (execs->is_waiting(call) && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  EXPECT_FALSE(execs->is_waiting(call));
}

TEST_F(RealAgent, TheTerminalEditsLinesFollowsItsSizeAndMakesSignals) {
  TerminalSetup setup{.mode = {.c_iflag = ICRNL, .c_cflag = CS8 | CREAD, .c_lflag = ICANON | ISIG},
                      .size = {.ws_row = 24, .ws_col = 80}};
  setup.mode.c_cc[VINTR] = '\3';
  setup.mode.c_cc[VERASE] = '\b';
  const Fd master = start("read word; echo \"<$word>\"; /bin/stty size; echo waiting; read word", {.terminal = setup});
  const winsize larger{.ws_row = 50, .ws_col = 132};
  ASSERT_EQ(::ioctl(master.get(), TIOCSWINSZ, &larger), 0);
  host->resized();
  ASSERT_TRUE(write_all(master.get(), "ax\bb\r"));
  execs->proceed(next_call());
  EXPECT_EQ(read_until(master, "waiting\n"), "<ab>\n50 132\nwaiting\n");
  EXPECT_EQ(host->reads_keys(), false);
  ASSERT_TRUE(write_all(master.get(), "\3"));
  EXPECT_EQ(host->next_event().status(), 128 + SIGINT);
}

TEST_F(RealAgent, ReportsAStopAndResumes) {
  start("kill -STOP $$; exit 3", {.files = {nothing(), nothing(), nothing()}});
  EXPECT_EQ(host->next_event().kind, CommandEvent::Kind::stopped);
  host->resume(Ground::foreground);
  EXPECT_EQ(host->next_event().status(), 3);
}

// The test writes the guest's frames itself.
class ScriptedGuest : public Wire {
 protected:
  void SetUp() override {
    send({{FrameKind::ready, 0, wire_version}});
    execs = host->await_ready().remote_execs;
    auto [reader, writer] = pipe_pair();
    unread_ = std::move(reader);
    host->start({.words = {"x"}}, {.files = {pipe_pair().first, std::move(writer), nothing()}});
    await(FrameKind::start);
  }

  void send(const std::vector<Frame>& frames) const {
    std::string bytes;
    for (const Frame& frame : frames) append_frame(bytes, frame);
    ::send(ends.second.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  Frame await(FrameKind kind, std::optional<std::uint32_t> id = std::nullopt) {
    std::array<char, 4096> buffer{};
    while (true) {
      while (const std::optional<Frame> frame = reader_.next()) {
        if (frame->kind == kind && frame->id == id.value_or(frame->id)) return *frame;
      }
      if (!becomes_readable(ends.second.get(), patience)) throw std::runtime_error("no such frame");
      const ssize_t size = checked(::read(ends.second.get(), buffer.data(), buffer.size()), "read");
      reader_.feed({buffer.data(), static_cast<std::size_t>(size)});
    }
  }

 private:
  Fd unread_;
  FrameReader reader_;
};

TEST_F(ScriptedGuest, AConnectionReachesTheGateAndEachDirectionEndsByItself) {
  send({{FrameKind::connection, 4}, {FrameKind::data, 4, 0, "question"}, {FrameKind::end, 4}});
  Fd accepted = accept_connection(gate);
  EXPECT_EQ(read_until(accepted), "question");
  ASSERT_TRUE(write_all(accepted.get(), "answer"));
  EXPECT_EQ(await(FrameKind::data, 4).payload, "answer");
  accepted = {};
  EXPECT_EQ(await(FrameKind::end, 4).number, 0);
}

TEST_F(ScriptedGuest, AResetByTheGateArrivesAsOne) {
  send({{FrameKind::connection, 4}, {FrameKind::data, 4, 0, "unread"}});
  Fd accepted = accept_connection(gate);
  ASSERT_TRUE(becomes_readable(accepted.get(), patience));
  accepted = {};
  EXPECT_EQ(await(FrameKind::end, 4).number, 1);
}

TEST_F(ScriptedGuest, QuestionsPastTheLimitAreTurnedAwayThoughTheOthersWereWithdrawn) {
  std::vector<Frame> frames;
  for (std::uint32_t id = 1; id <= GuestExecs::max_questions + 1; ++id) {
    frames.insert(frames.end(), {{FrameKind::exec, id}, {FrameKind::withdrawn, id}});
  }
  send(frames);
  EXPECT_EQ(await(FrameKind::answer), (Frame{FrameKind::answer, GuestExecs::max_questions + 1, EAGAIN}));
}

TEST(Link, BreaksOffAStreamPastTheLimit) {
  allow_all_descriptors();
  auto [ours, theirs] = socket_pair();
  Link link(std::move(ours));
  const auto [idle, writer] = pipe_pair();
  for (std::uint32_t id = 0; id <= max_streams; ++id) link.carry(id, Fd(::dup(idle.get())), Flow::source);
  EXPECT_TRUE(link.carries(max_streams - 1));
  EXPECT_FALSE(link.carries(max_streams));
  link.turn([](const Frame& /*frame*/) {}, 0);
  std::string broken_off;
  append_frame(broken_off, {FrameKind::end, max_streams, 1});
  EXPECT_EQ(read_until(theirs, broken_off), broken_off);
}

TEST(GuestPorts, AreLimitedInNumber) {
  std::vector<std::uint16_t> ports(max_ports, 80);
  EXPECT_EQ(read_ports(encoded(ports)), ports);
  ports.push_back(81);
  EXPECT_THROW(read_ports(encoded(ports)), WireError);
}

TEST_F(ScriptedGuest, AProgramThatCannotBeIsNotJudged) {
  const ExecAttempt sound{.arguments = {"a"}, .programs = {{.paths = {"/a"}}}};
  const std::vector<ExecAttempt> unsound{{.programs = sound.programs},
                                         {.arguments = {"a"}},
                                         {.arguments = {std::string("a\0b", 3)}, .programs = sound.programs},
                                         {.arguments = {"a"}, .programs = {{.paths = {"relative"}}}},
                                         {.arguments = {"a"}, .programs = {sound.programs[0], sound.programs[0]}}};
  std::uint32_t id = 0;
  for (const ExecAttempt& attempt : unsound) {
    send({{FrameKind::exec, ++id, 0, encoded(attempt)}});
    EXPECT_THROW(execs->inspect(next_call()), WireError) << id;
  }
  send({{FrameKind::exec, ++id, 0, encoded(sound)}});
  EXPECT_EQ(execs->inspect(next_call()), sound);
}

TEST_F(ScriptedGuest, AHugeSizeIsRefusedFromTheHeaderAlone) {
  ASSERT_TRUE(write_all(ends.second.get(), std::string("\1\1\0\0\0\0\0\0\0\xff\xff\xff\xff", 13)));
  EXPECT_THAT([&] { host->next_event(); }, ThrowsMessage<std::runtime_error>(HasSubstr("too large")));
}

struct Breach {
  std::string complaint;
  std::vector<Frame> frames;
};

void PrintTo(const Breach& breach, std::ostream* out) { *out << breach.complaint; }

class Breaches : public ScriptedGuest, public testing::WithParamInterface<Breach> {};

TEST_P(Breaches, EndTheRun) {
  send(GetParam().frames);
  EXPECT_THAT([&] { host->next_event(); }, ThrowsMessage<std::runtime_error>(HasSubstr(GetParam().complaint)));
}

std::vector<Breach> breaches() {
  const Frame full{FrameKind::data, stream_id::output, 0, std::string(max_payload, 'x')};
  return {{"no known kind", {{static_cast<FrameKind>(0)}}},
          {"not one that a guest may send", {{FrameKind::answer}}},
          {"more than it has room for", {full, full, full, full}},
          {"credit for more", {{FrameKind::credit, stream_id::output, 1}}},
          {"connections are out of order", {{FrameKind::connection, stream_id::errors}}},
          {"questions are out of order", {{FrameKind::exec, 1}, {FrameKind::exec, 1}}},
          {"no question", {{FrameKind::ports, 1, 0, encoded(std::vector<std::uint16_t>())}}},
          {"makes no sense", {{FrameKind::stopped, 0, SIGKILL}}},
          {"ended already", {{FrameKind::exited}, {FrameKind::exited}}}};
}

INSTANTIATE_TEST_SUITE_P(Guest, Breaches, testing::ValuesIn(breaches()));

}  // namespace
}  // namespace postern::sandbox::microvm
