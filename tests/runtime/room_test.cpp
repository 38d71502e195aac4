#include "system/room.hpp"

#include "runtime/ledger.hpp"
#include "tests/support/files.hpp"

namespace tannin::test {
namespace {

using runtime::Ledger;
using runtime::Purpose;

class HostRoom : public testing::Test {
 protected:
  HostRoom() { write("proc/meminfo", "MemTotal: 8000 kB\nSwapFree: 1000 kB\nAnonPages: 300 kB\nShmem: 100 kB\n"); }
  void write(const std::string& name, const std::string& content) const {
    std::filesystem::create_directories((folder_.path() / name).parent_path());
    folder_.write(name, content);
  }
  system::Room room() const { return system::host_room(folder_.path() / "proc", folder_.path() / "groups"); }

  ScratchFolder folder_;
};

TEST_F(HostRoom, IsTheMachinesWithItsSwap) { EXPECT_EQ(room().free(), 8600 * 1024); }

TEST_F(HostRoom, IsThatOfTheTightestControlGroupWhoseCachedFilesDoNotCount) {
  write("proc/self/cgroup", "0::/pod/box\n");
  write("groups/pod/box/memory.max", "max\n");
  write("groups/pod/memory.max", "5000\n");
  write("groups/pod/memory.swap.max", "0\n");
  write("groups/pod/memory.stat", "anon 1000\nfile 3500\nshmem 500\n");
  EXPECT_EQ(room().free(), 3500);
  EXPECT_THAT(room().to_string(), mentions("container", "4.88 KiB"));
}

TEST_F(HostRoom, KnowsControlGroupsOfVersionOne) {
  write("proc/self/cgroup", "3:cpu:/other\n2:memory:/box\n");
  write("groups/memory/memory.limit_in_bytes", "9223372036854771712\n");
  write("groups/memory/box/memory.limit_in_bytes", "5000\n");
  write("groups/memory/box/memory.memsw.limit_in_bytes", "6000\n");
  write("groups/memory/box/memory.stat", "cache 9\ntotal_rss 1000\n");
  EXPECT_EQ(room().free(), 5000);
}

TEST(Ledgers, AnIntegratedDeviceSharesTheRoomOfItsHost) {
  const auto host = std::make_shared<Ledger>(nullptr, system::Room{"the host", 100});
  const auto integrated = std::make_shared<Ledger>(host, system::Room{"the card", 80});
  const auto discrete = std::make_shared<Ledger>(nullptr, system::Room{"the card", 80});
  const Ledger::Charge other(host, Purpose::weights, 50);
  EXPECT_THAT(error_of([&] { Ledger::Charge(integrated, Purpose::state, 60); }), mentions("the host is 100 bytes"));
  EXPECT_EQ(integrated->total(), 0);
  EXPECT_NO_THROW(Ledger::Charge(discrete, Purpose::state, 60));
  EXPECT_THAT(error_of([&] { Ledger::Charge(discrete, Purpose::state, 90); }), mentions("the card is 80 bytes"));
}

}  // namespace
}  // namespace tannin::test
