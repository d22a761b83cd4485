#include <onnxruntime_c_api.h>
#include <stdio.h>

int main(void) {
  const OrtApiBase* base = OrtGetApiBase();
  printf("%s %d\n", base->GetVersionString(), ORT_VERSION);
  return base->GetApi(ORT_API_VERSION) == NULL;
}
