// kprof.h for C++11: ranges and steps that end with their scope, and logging with <<.
#ifndef KPROF_HPP
#define KPROF_HPP

#include <kprof.h>

#include <initializer_list>
#include <sstream>
#include <string>
#include <vector>

namespace kprof
{

// Text of either kind, for the length of a call.
struct Text {
    Text(const char *text) : chars(text)
    {
    }
    Text(const std::string &text) : chars(text.c_str())
    {
    }
    const char *chars;
};

struct Pinned {
    Pinned() = default;
    Pinned(const Pinned &) = delete;
    Pinned &operator=(const Pinned &) = delete;
};

struct Range : Pinned {
    __attribute__((always_inline)) explicit Range(Text name)
    {
        kprof_range_push(name.chars);
    }
    ~Range()
    {
        kprof_range_pop();
    }
};

struct Parameter {
    Text key, value;
};
using Parameters = std::initializer_list<Parameter>;

class Timer : Pinned
{
  public:
    Timer() : timer(kprof_timer_new())
    {
    }
    ~Timer()
    {
        kprof_timer_free(timer);
    }

    void set_stream(void *stream)
    {
        kprof_timer_set_stream(timer, stream);
    }
    void start(Text name, Parameters parameters = {})
    {
        if (timer->is_on)
            kprof_step_start(timer, name.chars, flatten(parameters));
    }
    double stop()
    {
        return kprof_step_stop(timer);
    }
    double switch_to(Text name, Parameters parameters = {})
    {
        return timer->is_on ? kprof_step_switch(timer, name.chars, flatten(parameters)) : 0;
    }
    bool print(bool with_total = false)
    {
        return kprof_timer_print(timer, with_total) == 0;
    }
    bool append(Text path, bool with_total = false)
    {
        return kprof_timer_append(timer, path.chars, with_total) == 0;
    }

  private:
    const char *const *flatten(Parameters parameters)
    {
        flat.clear();
        for (const Parameter &parameter : parameters) {
            flat.push_back(parameter.key.chars);
            flat.push_back(parameter.value.chars);
        }
        flat.push_back(nullptr);
        return flat.data();
    }

    kprof_timer *timer;
    std::vector<const char *> flat;
};

class Step : Pinned
{
  public:
    Step(Timer &owner, Text name, Parameters parameters = {}) : timer(owner)
    {
        timer.start(name, parameters);
    }
    ~Step()
    {
        timer.stop();
    }

  private:
    Timer &timer;
};

// One line, which is logged at the end of the statement.
class Line : Pinned
{
  public:
    Line(kprof_logger *to, kprof_level at) : logger(to), level(at)
    {
    }
    ~Line()
    {
        kprof_log_text(logger, level, text.str().c_str());
    }
    std::ostream &stream()
    {
        return text;
    }

  private:
    kprof_logger *logger;
    kprof_level level;
    std::ostringstream text;
};

} // namespace kprof

// KPROF_INFO_STREAM(logger) << "residual " << r;
// While the level is off, the operands are not evaluated. A loop, so that no else can attach to it.
#define KPROF_INFO_STREAM(logger) KPROF_STREAM(logger, KPROF_LEVEL_INFO)
#define KPROF_VERBOSE_STREAM(logger) KPROF_STREAM(logger, KPROF_LEVEL_VERBOSE)
#define KPROF_STREAM(logger, level)                                                                \
    for (kprof_logger *kprof_logger_ = (logger); kprof_logger_ && kprof_logger_->levels & (level); \
         kprof_logger_ = nullptr)                                                                  \
    ::kprof::Line(kprof_logger_, level).stream()

#endif
