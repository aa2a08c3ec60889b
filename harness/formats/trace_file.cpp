#include "harness/formats/trace_file.hpp"

#include <algorithm>
#include <map>

#include "kernels/runtime/trace.hpp"

namespace warpmark {
namespace {

double microseconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e3; }

Json arguments_of(const TraceEvent& event) {
  if (event.kind == "phase") return Json::object();
  if (event.kind == "stage") return {{"step", event.amount}};
  if (event.kind == "kernel") return {{"launch", event.detail}};
  const auto nanoseconds = static_cast<double>(std::max<std::int64_t>(event.end - event.begin, 1));
  return {{"bytes", event.amount}, {"GB/s", static_cast<double>(event.amount) / nanoseconds}};
}

struct Track {
  int id = 0;
  std::int64_t busy_until = 0;
};

}  // namespace

TraceFile::TraceFile(const std::filesystem::path& path, std::vector<std::filesystem::path> sources)
    : output_(path, false, std::move(sources)) {}

void TraceFile::add(std::string name, Trace trace) {
  for (const std::string& text : trace.notes) note(text);
  std::vector<TraceEvent>& events = trace.events;
  if (events.empty()) return;
  // A range comes before those inside it.
  std::ranges::sort(events, {}, [](const TraceEvent& event) { return std::pair(event.begin, -event.end); });
  const auto sample = std::ranges::find(events, kSampleRange, &TraceEvent::name);
  const std::int64_t anchor = (sample != events.end() ? *sample : events.front()).begin;
  timelines_.push_back({std::move(name), std::move(events), anchor});
}

void TraceFile::note(const std::string& text) {
  if (std::ranges::count(notes_, text) == 0) notes_.push_back(text);
}

void TraceFile::commit() {
  std::int64_t longest_lead = 0;
  for (const Timeline& each : timelines_)
    longest_lead = std::max(longest_lead, each.anchor - each.events.front().begin);
  output_.file().write("{\"traceEvents\":[");
  for (const Timeline& each : timelines_) write_timeline(each, each.anchor - longest_lead);
  output_.file().write(
      fmt::format("\n],\n\"displayTimeUnit\":\"ns\",\n\"otherData\":{}}}\n", to_text({{"notes", notes_}})));
  output_.commit();
  for (const std::string& text : notes_) fmt::print(stderr, "warpmark: trace: {}\n", text);
}

void TraceFile::write_timeline(const Timeline& timeline, std::int64_t origin) {
  process_ = ++last_id_;
  write_name("process_name", process_, timeline.name);
  write_name("thread_name", process_, "host");
  // The format lets a track's events nest but not overlap, as the kernels of one stream may.
  std::map<std::int64_t, std::vector<Track>> streams;
  const auto track_for = [&](const TraceEvent& event) {
    std::vector<Track>& tracks = streams[event.stream];
    auto track =
        std::ranges::find_if(tracks, [&](const Track& each) { return each.busy_until < event.begin; });
    if (track == tracks.end()) {
      write_name("thread_name", ++last_id_,
                 fmt::format("stream {}{}", event.stream, tracks.empty() ? "" : ", at the same time"));
      track = tracks.insert(tracks.end(), {.id = last_id_});
    }
    track->busy_until = event.end;
    return track->id;
  };
  for (const TraceEvent& event : timeline.events) {
    const int track = event.stream < 0 ? process_ : track_for(event);
    write_event({{"ph", "X"},
                 {"pid", process_},
                 {"tid", track},
                 {"name", event.name},
                 {"cat", event.kind},
                 {"ts", microseconds(event.begin - origin)},
                 {"dur", microseconds(event.end - event.begin)},
                 {"args", arguments_of(event)}});
  }
}

void TraceFile::write_name(const char* what, int track, const std::string& name) {
  write_event({{"ph", "M"}, {"pid", process_}, {"tid", track}, {"name", what}, {"args", {{"name", name}}}});
}

void TraceFile::write_event(const Json& event) {
  output_.file().write(std::exchange(has_events_, true) ? ",\n" : "\n");
  output_.file().write(to_text(event));
}

}  // namespace warpmark
