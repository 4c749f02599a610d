// The kernels of Backend, for the body of a class that implements it. One that is missing from this
// list, or from an implementation, fails to compile or to link.

void fill(double value, const Tensor& out) const override;
void copy(const Tensor& x, const Tensor& out) const override;
void flip(const Axes& axes, const Tensor& x, const Tensor& out) const override;
void unary(Unary op, const Tensor& x, const Tensor& out) const override;
void unary_backward(Unary op, const Tensor& saved, const Tensor& grad,
                    const Tensor& out) const override;
void gate(Unary op, const Tensor& x, const Tensor& y, const Tensor& out) const override;
void gate_backward(Unary op, const Tensor& x, const Tensor& y, const Tensor& grad,
                   const Tensor& out) const override;
void binary(Binary op, const Tensor& a, const Tensor& b, const Tensor& out) const override;
void compare(Comparison op, const Tensor& a, const Tensor& b, const Tensor& out) const override;
void where(const Tensor& condition, const Tensor& a, const Tensor& b,
           const Tensor& out) const override;
void dropout(const DropoutMask& mask, const Tensor& x, const Tensor& out) const override;
void reduce(Reduction op, const Tensor& x, const Tensor& out) const override;
void find_extrema(Reduction op, const Tensor& x, const Tensor& out) const override;
void cumsum(Order order, const Tensor& x, const Tensor& out) const override;
void keep_band(int64_t first, int64_t last, const Tensor& out) const override;
void gather(const Tensor& table, int axis, const Tensor& index, const Tensor& picks) const override;
void scatter(Write write, const Tensor& picks, int axis, const Tensor& index,
             const Tensor& table) const override;
void gather_rows(const Tensor& table, const Tensor& ids, const Tensor& out) const override;
void scatter_add_rows(const Tensor& rows, const Tensor& ids, const Tensor& table) const override;
void argsort(Order order, const Tensor& x, const Tensor& out) const override;
void softmax(Softmax form, const Tensor& x, const Tensor& out) const override;
void softmax_backward(Softmax form, const Tensor& output, const Tensor& grad,
                      const Tensor& out) const override;
void layer_norm(const LayerNorm& norm, const Tensor& out,
                const LayerNormState& state) const override;
void layer_norm_backward(const LayerNormState& state, const Tensor& weight,
                         const DropoutMask& dropout, const Tensor& grad,
                         const LayerNormGradients& out) const override;
void cross_entropy(const CrossEntropy& loss, const Tensor& losses,
                   const Tensor& weights) const override;
void cross_entropy_backward(const CrossEntropy& loss, const Tensor& grad_losses,
                            const Tensor& out) const override;
void rotate(Rotation rotation, const Tensor& x, const Tensor& angles,
            const Tensor& out) const override;
void matmul(const Tensor& a, const Tensor& b, Lifetime lifetime, const Epilogue& epilogue,
            const Tensor& out) const override;
void attention(const Attention& attention, const AttentionOperands& in, const Tensor& out,
               const Tensor& log_sum_exp) const override;
void attention_backward(const Attention& attention, const AttentionOperands& in,
                        const Tensor& output, const Tensor& log_sum_exp, const Tensor& grad,
                        const AttentionOperands& out) const override;
void lstm(const Lstm& layer, const Tensor& weight, const LstmTrace& trace, const LstmCarry& carry,
          const Tensor& out) const override;
void lstm_backward(const Lstm& layer, const Tensor& weight, const LstmTrace& trace,
                   const Tensor& grad, const LstmCarry& carry) const override;
void squared_norm(std::span<const Scaled> tensors, const Tensor& out) const override;
void sgd(const Sgd& rule, std::span<const Update> updates) const override;
void adamw(const AdamW& rule, std::span<const Update> updates) const override;
