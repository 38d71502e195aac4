#include <unistd.h>

#include "binding.hpp"

namespace tannin::python {

// While Python shuts down, it ends a daemon thread that asks for the GIL by unwinding it, which would abort the
// process.
Unlocked::~Unlocked() {
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    while (true) pause();
  }
}

namespace {

nb::handle define_error(nb::module_& module, const char* name) {
  const nb::handle type =
      PyErr_NewException((std::string("tannin._core.") + name).c_str(), PyExc_RuntimeError, nullptr);
  module.attr(name) = type;
  return type;
}

void bind_errors(nb::module_& module) {
  static const nb::handle busy = define_error(module, "Busy");
  static const nb::handle cancelled = define_error(module, "Cancelled");
  // A message may quote bytes of a file that are not UTF-8, which formatting replaces.
  nb::register_exception_translator([](const std::exception_ptr& error, void* /*payload*/) {
    try {
      std::rethrow_exception(error);
    } catch (const Busy& caught) {
      PyErr_Format(busy.ptr(), "%s", caught.what());
    } catch (const Cancelled& caught) {
      PyErr_Format(cancelled.ptr(), "%s", caught.what());
    } catch (const Exception& caught) {
      PyErr_Format(PyExc_RuntimeError, "%s", caught.what());
    } catch (const nb::cast_error&) {
      PyErr_SetString(PyExc_TypeError, "An argument holds a value of the wrong type, or a number out of range.");
    }
  });
}

}  // namespace
}  // namespace tannin::python

NB_MODULE(_core, module) {
  using namespace tannin::python;
  nb::set_leak_warnings(false);
  bind_errors(module);
  bind_values(module);
  bind_model(module);
  bind_tensor(module);
  bind_preprocessing(module);
  bind_requests(module);
  bind_core(module);
  bind_analysis(module);
}
