// Runs a computation that is a sequence of element-wise stages, with its data resident or copied for each.
#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>

#include "kernels/runtime/context.hpp"

namespace warpmark {

enum class Residence : std::uint8_t {
  resident,
  /// Each stage's fields go to the device before it, and those that it wrote come back after it.
  round_trip,
};

class Stages {
 public:
  using List = std::initializer_list<Field>;

  Stages(Context& context, Residence residence) : context_(context), residence_(residence) {}

  /// Steps count from 1; what comes before the first is step 0.
  void begin_step() { ++step_; }

  /// A field that the stage updates, or writes only in part, belongs in both lists.
  template <class Arguments>
  void run(std::string_view stage, Loop<Arguments> loop, const Arguments& arguments, LoopExtent extent,
           List read, List written) {
    const TraceRange range(stage);
    send(read);
    context_.loops().for_each(loop, arguments, extent);
    copy_each_array(written, [&](auto array) { context_.to_host(array); });
    context_.reached(step_, stage, written);
  }

  template <class Arguments>
  double least(Minimum<Arguments> loop, const Arguments& arguments, LoopExtent extent, List read) {
    send(read);
    return context_.loops().least(loop, arguments, extent);
  }

 private:
  void send(List read) {
    copy_each_array(read, [&](auto array) { context_.to_device(array); });
  }

  /// An array that holds several of the fields goes once.
  void copy_each_array(List fields, auto&& copy) const {
    if (residence_ == Residence::resident) return;
    for (const Field& field : fields) {
      const auto shares_array = [&](const Field& other) { return other.array.index == field.array.index; };
      if (std::none_of(fields.begin(), &field, shares_array)) copy(field.array);
    }
  }

  Context& context_;
  Residence residence_;
  std::size_t step_ = 0;
};

}  // namespace warpmark
